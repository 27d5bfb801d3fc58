package transport_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/zooid/zooid/transport"
)

func ExampleTCP() {
	tcp := transport.TCP{Secret: "5f1c0e7a9b3d48e2a6c4d1f08b7e9a35"} // the same on every node
	l, err := tcp.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		defer l.Close()
		if c, err := l.Accept(); err == nil {
			fmt.Fprint(c, "hello over mutual TLS")
			c.Close()
		}
	}()

	c, err := tcp.Dial(context.Background(), l.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	greeting, err := io.ReadAll(c)
	fmt.Println(string(greeting), err)
	// Output: hello over mutual TLS <nil>
}

// A partition loses no bytes and causes no errors. It only delays delivery until it heals.
func Example() {
	network := transport.NewNetwork()
	l, _ := network.Host("server").Listen("server:2888")
	client, _ := network.Host("client").Dial(context.Background(), "server:2888")
	server, _ := l.Accept()

	network.Isolate("client")
	fmt.Fprint(client, "hello")
	client.Close()

	_ = server.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := io.ReadAll(server)
	fmt.Println("timed out:", errors.Is(err, os.ErrDeadlineExceeded))

	network.Heal()
	_ = server.SetReadDeadline(time.Time{})
	held, _ := io.ReadAll(server)
	fmt.Println("after healing:", string(held))
	// Output:
	// timed out: true
	// after healing: hello
}
