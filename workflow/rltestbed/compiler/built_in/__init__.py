"""Compiles the package's own code, straight to LLVM, so that several runs share each vector instruction."""
