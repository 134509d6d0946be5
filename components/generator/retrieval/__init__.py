"""Finding candidates in a catalogue."""
