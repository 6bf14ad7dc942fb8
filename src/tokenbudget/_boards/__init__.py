"""The leaderboard, which `compare` and the web page share."""
