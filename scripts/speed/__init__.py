"""The parts of bench_speed.py. Each defines `generate_rows(run, temp_directory)`."""
