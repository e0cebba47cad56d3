"""The built-in algorithms that both choose and learn. Every file in this folder is found by itself."""
