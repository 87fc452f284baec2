"""A network emulator in which every node is a Click router."""
