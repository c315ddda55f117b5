"""Turn reports or images into a table: in one go, in parts that survive a kill, or on Ray."""
