"""Turns plain functions over records into machine code. All that touches Numba's or LLVM's internals is here."""
