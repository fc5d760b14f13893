"""What people read and upload once a class is graded."""
