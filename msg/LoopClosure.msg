# The camera is back at a mapped place. Holds what a back end needs for the relative pose.

std_msgs/Header header        # the new image's
std_msgs/Header match_header  # the earlier image's
int64 frame                   # as in PlaceMatch
int64 match_recording
int64 match_frame
int64 place_id
float64 confidence            # the probability that the loop is true

# Matched points as x0, y0, x1, y1, ... in the two original images, point for point.
float32[] pixels
float32[] match_pixels

# Each image's intrinsics. The width is 0 where they are unknown: camera_info gave none, or the
# earlier image is from another run or camera, or from before they changed.
sensor_msgs/CameraInfo camera_info
sensor_msgs/CameraInfo match_camera_info
