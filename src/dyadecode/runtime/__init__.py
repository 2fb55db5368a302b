"""What every layer needs: errors, safe writes, compiled kernels and the one parallel map."""
