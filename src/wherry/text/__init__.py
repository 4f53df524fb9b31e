"""Free text as features: hashed n-grams, and a pretrained sentence encoder that needs no torch."""
