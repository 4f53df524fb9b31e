"""Tables as they are, with missing values, categories and stray values: their encoders, and boosted trees."""
