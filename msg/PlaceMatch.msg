# The answer to one image. A number that has no value is NONE.

uint8 UNKNOWN=0
uint8 AMBIGUOUS=1
uint8 RECOGNISED=2
int64 NONE=-1

std_msgs/Header header  # the image's
int64 frame             # how many images the node answered before this one
float64 stamp           # the image's stamp, in seconds

uint8 state             # act only on RECOGNISED
string reason           # why it is not recognised, such as too_few_features or no_match
float64 confidence      # the probability that the best guess is right
Rival[] rivals          # the places that fit when AMBIGUOUS, best first

# Only when RECOGNISED.
int64 place_id -1
string label
bool has_pose                   # false if the map has no pose for the mapped frame
geometry_msgs/PoseStamped pose  # where pose_child_frame_id was when the mapped frame was taken
string pose_child_frame_id

# The best guess, in every state where there is one: the mapped frame most like this image.
int64 match_recording -1
int64 match_frame -1
std_msgs/Header match_header    # the mapped frame's stamp and camera
