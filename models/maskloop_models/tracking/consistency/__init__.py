"""A self-supervised tracker trained by cross-input consistency (Bastani, He and Madden, 2021)."""
