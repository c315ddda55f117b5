"""Report text: spelling, sentences, sections, and whether it can be labelled at all."""
