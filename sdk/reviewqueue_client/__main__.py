from reviewqueue_client.cli import main

main(prog_name="reviewqueue-client")
