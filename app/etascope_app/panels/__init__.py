"""The parts of the window. Each redraws from the session, and none calls another."""
