//! Part of gpu-kiln.
