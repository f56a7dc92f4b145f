"""What several sources share. Nothing here imports a source."""
