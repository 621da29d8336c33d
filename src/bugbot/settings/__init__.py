"""What teams and users configure: settings, angles, standards and dismissals."""
