"""Records a program line by line and node by node, and keeps no tensor or node alive."""
