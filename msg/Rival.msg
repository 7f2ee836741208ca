# One of several places that fit an image.
int64 place_id
float64 confidence
