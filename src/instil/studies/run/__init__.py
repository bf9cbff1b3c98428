"""Running a study's chunks, and measuring what they cost."""
