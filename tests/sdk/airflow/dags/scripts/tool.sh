echo "tool got $1"
