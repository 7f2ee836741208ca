# The defaults. docs/nodes.md describes every parameter.
/**/localiser:
  ros__parameters:
    threshold: 0.9
    single_frame: false
    max_rate: 0.0
    reliability: auto
    threads: 1
    global_frame_id: map
    base_frame_ids: [base_link, base_footprint]
