"""From a recorded film to frames, boxes and sentences, and the player that shows them."""
