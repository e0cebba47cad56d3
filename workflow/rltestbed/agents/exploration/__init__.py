"""The built-in exploration rules. Every file in this folder is found by itself."""
