"""Reading history and sending actions, for the command line and the web pages."""
