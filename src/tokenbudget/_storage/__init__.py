"""Files for the optional tools: on disk, and on the Hugging Face Hub."""
