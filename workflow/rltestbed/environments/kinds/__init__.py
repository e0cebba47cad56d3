"""The built-in kinds of environment. Every file in this folder is found by itself."""
