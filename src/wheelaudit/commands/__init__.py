"""Each command's steps: read the inputs, draw the conclusions, run the rules."""
