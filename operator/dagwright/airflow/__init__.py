"""What exists only so that files written for Airflow work: `import airflow`, and the classes that only it offers.

`names` maps each of Airflow's names to its counterpart, and `environment` switches that on in a process. The modules
here are shipped to pods, and need only the standard library of Python 3.9. Those in `compiling` are not shipped.
"""
