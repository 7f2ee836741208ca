"""Image -> local features."""
