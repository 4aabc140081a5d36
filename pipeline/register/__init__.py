"""From cracks in frames to one row for each crack, and the result folder that holds them."""
