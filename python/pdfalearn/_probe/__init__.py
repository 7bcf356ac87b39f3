"""Learning a live system by choosing its inputs."""
