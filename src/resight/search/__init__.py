"""Examples to hits."""
