"""What a job leaves in the workspace. docs/history.md has the formats, and streams/jobs/ reads them."""
