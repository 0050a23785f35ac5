// Bareclient is the least that a net/http client can do with a stream: it reads
// the lines and drops them.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"
)

func main() {
	url := flag.String("url", "", "the server's base URL")
	streams := flag.Int("streams", 1, "requests, all sent at once")
	tokens := flag.Int("osl", 16, "tokens to ask for")
	flag.Parse()
	var all errgroup.Group
	for range *streams {
		all.Go(func() error { return read(*url, *tokens) })
	}
	if err := all.Wait(); err != nil {
		log.Fatal(err)
	}
}

func read(url string, tokens int) error {
	request := fmt.Sprintf(`{"prompt":[1],"stream":true,"max_tokens":%d}`, tokens)
	resp, err := http.Post(url+"/v1/completions", "application/json", strings.NewReader(request))
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
	}
	return errors.Join(lines.Err(), resp.Body.Close())
}
