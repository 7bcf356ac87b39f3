"""The summary that the page opens with: plain sentences and small tables about the log."""
