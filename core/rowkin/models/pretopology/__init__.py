"""PretopoMD's engine: networks, the pseudoclosure over them, and the sets that it makes."""
