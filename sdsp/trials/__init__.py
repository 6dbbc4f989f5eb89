"""One trial on one worker: running it, and the time and memory that it takes."""
