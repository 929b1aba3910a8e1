# The preload library.
