# The defaults. docs/nodes.md describes every parameter.
/**/mapper:
  ros__parameters:
    features: fast
    thumbnails: true
    threads: 1

    # For live topics only.
    threshold: 0.9
    max_rate: 0.0
    reliability: auto
    max_keyframes: 100000
    checkpoint_period: 60.0
