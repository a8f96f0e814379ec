"""The web server and the services behind it. It asks for model work by job name and never imports torch."""
