"""What every layer needs: errors, notes, numbers, units, progress and parallel work."""
