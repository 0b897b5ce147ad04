"""Two arms at one desk, in MuJoCo: wrong streams, and jobs that take both."""
