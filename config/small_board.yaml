# For a Raspberry Pi or its like: fewer frames, a smaller live map, fewer writes to the card.
/**/localiser:
  ros__parameters:
    max_rate: 5.0

/**/mapper:
  ros__parameters:
    max_rate: 5.0
    max_keyframes: 10000
    checkpoint_period: 300.0
