"""What several analyses need: questions about exposure, their measuring, and work in parts."""
