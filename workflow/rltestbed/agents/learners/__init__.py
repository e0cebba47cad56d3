"""The built-in learners. Every file in this folder is found by itself."""
