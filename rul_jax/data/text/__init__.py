"""Tables, numbers and dates as people and instruments write them."""
