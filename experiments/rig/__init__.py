"""The screen, loudspeaker and keyboard."""
