"""A tactile skin on a serial port: its bytes, its frames, its characters, and an emulator."""
