"""`python -m relmine`."""

from relmine.cli.app import app

if __name__ == "__main__":
    app(prog_name="relmine")
