"""Tables as they are, with gaps, categories and stray values: their encoders, and boosted trees."""
